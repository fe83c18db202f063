package demo;

import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;

/** Work that times itself, for the other programs. */
public final class Work {
    private static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
    static volatile long sink;

    private Work() {}

    static double now() {
        return THREADS.getCurrentThreadCpuTime() / 1e9;
    }

    static void truth(String name, double value) {
        System.out.println("truth " + name + " " + value);
    }

    static long step(long x) {
        return (x * x + 12345) % 1000003; // the hot line
    }

    static long spin(int count) {
        long x = sink;
        for (int i = 0; i < count; i++)
            x = step(x); // the call of step
        return x;
    }

    /** Gives the CPU time that it took. */
    public static double burn(double seconds) {
        double start = now(), end;
        do
            sink = spin(50000);
        while ((end = now()) - start < seconds);
        return end - start;
    }
}
