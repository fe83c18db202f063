package demo;

import java.util.concurrent.CountDownLatch;

/** Threads whose names the kernel cannot hold, or never hears of. */
public class Threads {
    static Thread start(String name, Runnable body) {
        Thread thread = new Thread(body, name);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    public static void main(String[] arguments) throws Exception {
        Work.now();
        start("a name that is far longer than fifteen bytes", () -> Work.burn(0.03)).join();
        start("Z\u00fcrich \u6771\u4eac \ud83d\ude00 <b>", () -> Work.burn(0.03)).join();
        start("GC Thread of the program's own", () -> Work.burn(0.03)).join();
        start("a thread that ends at once", () -> {}).join();
        start("first", () -> Thread.currentThread().setName("renamed by itself at its end")).join();
        CountDownLatch started = new CountDownLatch(1);
        Thread sleeper = start("second", () -> {
            started.countDown();
            for (;;)
                java.util.concurrent.locks.LockSupport.park();
        });
        started.await();
        sleeper.setName("renamed by another while it slept");
    }
}
