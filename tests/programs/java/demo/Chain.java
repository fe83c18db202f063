package demo;

/** Tiny methods that only ever call the next, so that most samples meet a frame being built. */
public class Chain {
    interface Link {
        int c(int x);
    }

    static class One implements Link {
        public int c(int x) {
            return d(x, 1, 2, 3, 4, 5, 6, 7) + 1;
        }
    }

    static class Two implements Link {
        public int c(int x) {
            return d(x, 2, 2, 3, 4, 5, 6, 7) + 1;
        }
    }

    static class Three implements Link {
        public synchronized int c(int x) {
            return d(x, 3, 2, 3, 4, 5, 6, 7) + 1;
        }
    }

    static final Link[] LINKS = {new One(), new Two(), new Three(), new One()};

    static int e(int x) {
        return x + 1;
    }

    static int d(int x, int p, int q, int r, int s, int t, int u, int v) {
        int sum = p + q + r, rest = s + t + u + v;
        return e(x) + sum + rest;
    }

    static int b(int x) {
        return LINKS[x & 3].c(x) + 1;
    }

    static int a(int count) {
        int sum = 0;
        for (int i = 0; i < count; i++)
            sum += b(i);
        return sum;
    }

    public static void main(String[] arguments) {
        for (double end = Work.now() + 0.4; Work.now() < end;)
            Work.sink = a(20000);
    }
}
