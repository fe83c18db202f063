package demo;

/** Works at the bottom of 20,000 frames. */
public class Deep {
    static double descend(int depth) {
        return depth == 1 ? Work.burn(0.2) : descend(depth - 1);
    }

    public static void main(String[] arguments) {
        new Thread(null, () -> Work.truth("work", descend(20000)), "deep", 64 << 20).start();
    }
}
