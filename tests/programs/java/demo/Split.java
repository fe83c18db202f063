package demo;

/** Two callers of one method, with three quarters and a quarter of the time. */
public class Split {
    static double heavy(double seconds) {
        return Work.burn(3 * seconds); // in heavy
    }

    static double light(double seconds) {
        return Work.burn(seconds);
    }

    public static void main(String[] arguments) throws Exception {
        double part = Double.parseDouble(arguments[0]) / 20, heavy = 0, light = 0;
        Work.now();
        for (int i = 0; i < 5; i++) {
            heavy += heavy(part);
            light += light(part);
        }
        Work.truth("heavy", heavy);
        Work.truth("light", light);
        if (arguments.length > 1) { // a command that ends it
            System.out.flush();
            new ProcessBuilder("sh", "-c", arguments[1]).inheritIO().start().waitFor();
        }
    }
}
