package demo;

/** The time is in inlined code without a safepoint, and the next safepoint is in other code. */
public class Bias {
    static long costly(long x, long d) {
        x = (x ^ x >>> 31) * d;
        x = (x ^ x >>> 27) * d;
        x = (x ^ x >>> 33) * d;
        return (x ^ x >>> 29) * d;
    }

    static long cheap(long x) {
        return x + 1;
    }

    static long loop(long x, long d) {
        for (long i = 0; i < 1000; i++)
            x = cheap(costly(x, d));
        return x;
    }

    public static void main(String[] arguments) {
        for (double end = Work.now() + 0.5; Work.now() < end;)
            for (int i = 0; i < 100; i++)
                Work.sink = loop(Work.sink, 1000003 + arguments.length);
    }
}
