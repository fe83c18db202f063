package demo;

import java.lang.management.ManagementFactory;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.function.DoubleUnaryOperator;

/** Two classes of one shape are loaded and unloaded in turn, and so take each other's memory. */
public class Unload {
    public static class A implements DoubleUnaryOperator {
        public double applyAsDouble(double seconds) {
            return Work.burn(seconds);
        }
    }

    public static class B implements DoubleUnaryOperator {
        public double applyAsDouble(double seconds) {
            return Work.burn(seconds);
        }
    }

    static double run(String name, double seconds) throws Exception {
        URL[] places = {Unload.class.getProtectionDomain().getCodeSource().getLocation()};
        try (URLClassLoader loader = new URLClassLoader(places) {
            protected Class<?> loadClass(String wanted, boolean resolve)
                throws ClassNotFoundException {
                return wanted.equals(name) ? findClass(name) : super.loadClass(wanted, resolve);
            }
        }) {
            Object made = loader.loadClass(name).getConstructor().newInstance();
            return ((DoubleUnaryOperator)made).applyAsDouble(seconds);
        }
    }

    public static void main(String[] arguments) throws Exception {
        for (int i = 0; i < 12; i++) {
            String name = i % 2 == 0 ? "A" : "B";
            Work.truth(name, run("demo.Unload$" + name, i % 2 == 0 ? 0.06 : 0.03));
            System.gc();
        }
        Work.truth("unloaded", ManagementFactory.getClassLoadingMXBean().getUnloadedClassCount());
    }
}
