// SPDX-License-Identifier: BSL-1.0

import java.util.*;
import java.util.concurrent.*;

/**
 * Usage: java Record.java SEED SCRIPTS
 *
 * <p>Plays random scripts of gated tasks on a ThreadPoolExecutor. Prints each step with the state
 * in which the pool comes to rest, for replay.cpp to repeat.
 */
public final class Record {
    private static final String[] POLICIES = {"reject", "caller_runs", "discard", "discard_oldest"};
    private static final int STEPS = 60;

    private final Thread caller = Thread.currentThread();
    private final List<Thread> threads = new CopyOnWriteArrayList<>();
    private final ConcurrentSkipListMap<Integer, Task> running = new ConcurrentSkipListMap<>();
    private final ThreadPoolExecutor pool;
    private final List<String> events = new ArrayList<>();
    private int submitted, finished, turnedAway;

    private final class Task implements Runnable {
        final int id = submitted++;
        final Semaphore gate = new Semaphore(0);
        boolean metPolicy;

        @Override
        public void run() {
            if (Thread.currentThread() == caller) {
                turnAway("caller_ran", this);
                return;
            }
            running.put(id, this);
            gate.acquireUninterruptibly();
        }
    }

    private Record(int core, int max, int capacity, String policy) {
        BlockingQueue<Runnable> queue =
                capacity == 0 ? new SynchronousQueue<>() : new ArrayBlockingQueue<>(capacity);
        ThreadFactory factory = body -> {
            Thread thread = new Thread(body);
            thread.setDaemon(true);
            threads.add(thread);
            return thread;
        };
        pool = new ThreadPoolExecutor(core, max, 1, TimeUnit.HOURS, queue, factory, switch (policy) {
            case "reject" -> new ThreadPoolExecutor.AbortPolicy();
            case "caller_runs" -> new ThreadPoolExecutor.CallerRunsPolicy();
            case "discard" -> new ThreadPoolExecutor.DiscardPolicy();
            default -> new ThreadPoolExecutor.DiscardOldestPolicy();
        });
        if (policy.startsWith("discard"))
            noteDrops(pool.getRejectedExecutionHandler());
    }

    /** The JDK drops silently, so this looks at the queue before and after its policy. */
    private void noteDrops(RejectedExecutionHandler policy) {
        pool.setRejectedExecutionHandler((refused, executor) -> {
            Task task = (Task) refused;
            // With a synchronous queue DiscardOldestPolicy retries until the stack overflows.
            if (task.metPolicy)
                return;
            task.metPolicy = true;
            List<Runnable> lost = new ArrayList<>(pool.getQueue());
            lost.add(task);
            policy.rejectedExecution(task, executor);
            lost.removeAll(pool.getQueue());
            lost.forEach(dropped -> turnAway("dropped", (Task) dropped));
        });
    }

    private void turnAway(String how, Task task) {
        ++turnedAway;
        events.add(" " + how + "=" + task.id);
    }

    private String step(Random random, int submitPercent) {
        int dice = random.nextInt(100);
        if (dice < 1) {
            pool.prestartAllCoreThreads();
            return "prestart";
        }
        if (dice < 6) {
            int max = 1 + random.nextInt(6), core = random.nextInt(max + 1);
            pool.setMaximumPoolSize(Math.max(max, pool.getCorePoolSize()));
            pool.setCorePoolSize(core);
            pool.setMaximumPoolSize(max);
            return "resize " + core + " " + max;
        }
        if (dice < submitPercent || running.isEmpty()) {
            Task task = new Task();
            try {
                pool.execute(task);
            } catch (RejectedExecutionException full) {
                turnAway("rejected", task);
            }
            return "submit " + task.id;
        }
        int id = new ArrayList<>(running.keySet()).get(random.nextInt(running.size()));
        ++finished;
        running.remove(id).gate.release();
        return "finish " + id;
    }

    private boolean isAtRest() {
        int busy = running.size(), queued = pool.getQueue().size(), size = pool.getPoolSize();
        return submitted == finished + turnedAway + busy + queued
                && pool.getCompletedTaskCount() == finished
                && (queued == 0 || size == busy)
                && size <= Math.max(busy, pool.getMaximumPoolSize())
                // A synchronous queue hands over only to a worker that is already waiting.
                && threads.stream().allMatch(thread -> !thread.isAlive()
                        || !thread.isInterrupted() && thread.getState().name().endsWith("WAITING"));
    }

    private void print(String step) {
        while (!isAtRest())
            Thread.yield();
        StringBuilder line = new StringBuilder(step + " -> threads=" + pool.getPoolSize()
                + " queued=" + pool.getQueue().size() + " running=");
        running.keySet().forEach(id -> line.append(id).append(','));
        events.forEach(line::append);
        events.clear();
        System.out.println(line);
    }

    public static void main(String[] arguments) {
        Random random = new Random(Long.parseLong(arguments[0]));
        for (int script = 0; script < Integer.parseInt(arguments[1]); ++script) {
            int max = 1 + random.nextInt(6), core = random.nextInt(max + 1);
            int capacity = script % 2 == 0 ? 0 : 1 + random.nextInt(5);
            String policy = POLICIES[script / 2 % POLICIES.length];
            Record record = new Record(core, max, capacity, policy);
            record.print("pool " + core + " " + max + " " + capacity + " " + policy);
            // The load comes in waves, so that the pool both fills and empties.
            for (int step = 0; step < STEPS; ++step)
                record.print(record.step(random, step / 15 % 2 == 0 ? 85 : 35));
            record.pool.shutdownNow();
            record.running.values().forEach(task -> task.gate.release());
        }
    }
}
