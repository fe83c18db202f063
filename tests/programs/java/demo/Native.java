package demo;

/** Java and C call each other, three levels deep, and both work at the bottom. */
public class Native {
    static double inJava;

    static native double down(int levels, double seconds);

    static double up(int levels, double seconds) {
        if (levels == 0)
            inJava += Work.burn(seconds);
        return down(levels, seconds);
    }

    public static void main(String[] arguments) {
        System.load(arguments[0]);
        Work.now();
        for (int i = 0; i < 20000; i++) // so that the calls are compiled
            down(-1, 0);
        double inC = 0;
        for (int i = 0; i < 3; i++)
            inC += down(3, Double.parseDouble(arguments[1]) / 6);
        Work.truth("java", inJava);
        Work.truth("c", inC);
    }
}
