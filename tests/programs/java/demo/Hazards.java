package demo;

import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.TreeMap;
import java.util.function.IntSupplier;

/** What makes the JVM use signals and odd stacks. Its output is the same in every run. */
public class Hazards {
    interface Shape {
        int sides();
    }

    static int length(int[] array) {
        return array.length;
    }

    static int nulls() {
        int caught = 0;
        int[] array = {1};
        for (int i = 0; i < 400000; i++) {
            try {
                Work.sink += length(i % 5000 == 4999 ? null : array) / (i % 7000);
            } catch (NullPointerException | ArithmeticException e) {
                caught++;
            }
        }
        return caught;
    }

    static int recurse(int depth) {
        return recurse(depth + 1) + 1;
    }

    static int overflows() {
        int caught = 0;
        for (int i = 0; i < 100; i++) {
            try {
                recurse(0);
            } catch (StackOverflowError e) {
                caught++;
            }
        }
        return caught;
    }

    // Each new class makes the JVM throw away code that is running.
    static int deoptimizations() {
        Shape[] shapes = {() -> 3, () -> 4, () -> 5, () -> 6};
        int sum = 0;
        for (int kinds = 1; kinds <= shapes.length; kinds++)
            for (int i = 0; i < 1000000; i++)
                sum += shapes[i % kinds].sides();
        return sum;
    }

    static int safepoints() {
        TreeMap<String, Integer> map = new TreeMap<>();
        for (int i = 0; i < 40000; i++) {
            map.put(Integer.toString(i * 7919 % 5003), i);
            if (i % 10000 == 0)
                System.gc();
            if (i % 2000 == 0)
                Thread.getAllStackTraces();
        }
        return map.size();
    }

    static int shortThreads() {
        int[] ended = {0};
        try {
            for (int i = 0; i < 50; i++) {
                Thread thread = new Thread(() -> ended[0]++);
                thread.start();
                thread.join();
                Thread.sleep(1);
            }
            return ended[0] + new ProcessBuilder("sh", "-c", "exit 7").start().waitFor();
        } catch (InterruptedException | java.io.IOException e) {
            return -1;
        }
    }

    public static void main(String[] arguments) throws Exception {
        IntSupplier[] jobs = {Hazards::nulls, Hazards::overflows, Hazards::deoptimizations,
                              Hazards::safepoints, Hazards::shortThreads};
        int[] results = new int[jobs.length];
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < jobs.length; i++) {
            int job = i;
            threads.add(new Thread(null, () -> results[job] = jobs[job].getAsInt(), "", 200000));
            threads.get(i).start();
        }
        for (Thread thread : threads)
            thread.join();
        System.out.println(java.util.Arrays.toString(results));
        System.out.println(ManagementFactory.getRuntimeMXBean().getInputArguments());
        for (String name : new String[] {"JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS", "JDK_JAVA_OPTIONS"})
            System.out.println(System.getenv(name));
        System.exit(3);
    }
}
