// SPDX-License-Identifier: BSL-1.0

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.locks.LockSupport;

/**
 * The floods, chains and fan-out of workloads.hpp on a ThreadPoolExecutor. So that the compiled
 * code stays warm, one process serves a whole run: it reads a case a line, and ends each answer
 * with an empty line.
 */
public final class Jdk {
    /** A thread with a count of its own of the tasks that it ran, padded against false sharing. */
    private final class Counting extends Thread {
        private static final int MIDDLE = 16;
        private final AtomicLongArray cells = new AtomicLongArray(2 * MIDDLE);

        Counting(Runnable body) {
            super(body);
            setDaemon(true);
            threads.add(this);
        }

        static void add() {
            AtomicLongArray own = ((Counting) currentThread()).cells;
            own.setRelease(MIDDLE, own.getPlain(MIDDLE) + 1);
        }

        long count() {
            return cells.get(MIDDLE);
        }
    }

    private final List<Counting> threads = new CopyOnWriteArrayList<>();
    private final Map<String, String> settings = new HashMap<>();
    private final String workload;
    private final int producers;
    private final ThreadPoolExecutor pool;
    private long expected;
    private long ranByCallers;

    private Jdk(String line) {
        String[] words = line.split(" ");
        workload = words[1];
        for (int i = 2; i < words.length; i++)
            settings.put(words[i].split("=")[0], words[i].split("=")[1]);
        producers = number("producers", 1);

        String policy = settings.getOrDefault("policy", "unbounded");
        int capacity = policy.equals("unbounded") ? Integer.MAX_VALUE : number("capacity", 0);
        int workers = number("workers", 2);
        pool = new ThreadPoolExecutor(workers, workers, 0, TimeUnit.SECONDS,
                capacity == 0 ? new SynchronousQueue<>() : new LinkedBlockingQueue<>(capacity),
                Counting::new,
                policy.equals("caller_runs") ? new ThreadPoolExecutor.CallerRunsPolicy()
                                             : Jdk::waitForRoom);
        pool.prestartAllCoreThreads();
    }

    private int number(String name, int fallback) {
        return settings.containsKey(name) ? Integer.parseInt(settings.get(name)) : fallback;
    }

    private static void waitForRoom(Runnable task, ThreadPoolExecutor full) {
        try {
            full.getQueue().put(task);
        } catch (InterruptedException e) {
            throw new RejectedExecutionException(e);
        }
    }

    private void flood(long n) throws InterruptedException {
        long spin = number("spin_ns", 0);
        long sleep = number("sleep_us", 0) * 1000L;
        Runnable task = spin + sleep == 0 ? Counting::add : () -> {
            for (long start = System.nanoTime(); System.nanoTime() - start < spin;) {}
            LockSupport.parkNanos(sleep);
            Counting.add();
        };
        Phaser ready = new Phaser(producers);
        List<Counting> callers = new ArrayList<>();
        for (int i = 0; i < producers; i++)
            callers.add(new Counting(() -> {
                ready.arriveAndAwaitAdvance();
                for (long left = n; left > 0; left--)
                    pool.execute(task);
            }));
        callers.forEach(Thread::start);
        for (Counting caller : callers) {
            caller.join();
            ranByCallers += caller.count();
        }
    }

    private void branch(long size, int branches) {
        pool.execute(() -> {
            for (int i = 0; i < branches; i++) {
                long share = (size - 1 + i) / branches;
                if (share > 0)
                    branch(share, branches);
            }
            Counting.add();
        });
    }

    private long total() {
        return threads.stream().mapToLong(Counting::count).sum();
    }

    private void verify() {
        if (total() != expected)
            throw new IllegalStateException(total() + " tasks ran of " + expected);
    }

    private long trial(long n) throws InterruptedException {
        long start = System.nanoTime();
        if (workload.equals("flood"))
            flood(n);
        else
            for (int i = 0; i < producers; i++)
                branch(n, Map.of("chain", 1, "fan_out", 2).get(workload));
        expected += n * producers;
        while (total() < expected && System.nanoTime() - start < 10e9)
            LockSupport.parkNanos(200_000);
        verify();
        return System.nanoTime() - start;
    }

    /** The same steps as time_each in harness.hpp. */
    private double timeTasks(double box) throws InterruptedException {
        long n = 4;
        trial(n);
        double last = trial(n);
        for (; last < box / 6; last = trial(n))
            n = 1 + (long) (n * Math.min(box / 4 / last, 8));
        double elapsed = 0;
        long tasks = 0;
        while (elapsed < box * 0.7) {
            n = 1 + (long) (n * Math.min((box - elapsed) / last, 8));
            last = trial(n);
            elapsed += last;
            tasks += n * producers;
        }
        return elapsed / tasks;
    }

    private String measure(int times) throws InterruptedException {
        double time = 0;
        for (int i = 0; i < times; i++)
            time = timeTasks(number("ms", 50) * 1e6);
        pool.shutdown();
        pool.awaitTermination(10, TimeUnit.SECONDS);
        verify();
        return "time " + time + "\ncaller_share " + (double) ranByCallers / expected + "\n";
    }

    public static void main(String[] arguments) throws Exception {
        new Jdk("jdk flood").measure(12);
        Set<String> warm = new HashSet<>();
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null;)
            System.out.println(new Jdk(line).measure(warm.add(line) ? 4 : 1));
    }
}
