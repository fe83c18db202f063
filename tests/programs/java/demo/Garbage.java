package demo;

/** Keeps the collector busy, and copies arrays by an intrinsic. */
public class Garbage {
    public static void main(String[] arguments) {
        Object[][] kept = new Object[100000][];
        byte[] from = new byte[1 << 16], to = new byte[1 << 16];
        for (double end = Work.now() + 0.25; Work.now() < end;) {
            for (int i = 0; i < kept.length; i++)
                kept[i] = new Object[] {new int[8]};
            for (int i = 0; i < 2000; i++)
                copy(from, to);
        }
        for (int i = 0; i < 5; i++)
            System.gc();
        Work.sink = kept.length;
    }

    static void copy(byte[] from, byte[] to) {
        System.arraycopy(from, 0, to, 0, from.length);
    }
}
