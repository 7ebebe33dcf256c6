// SPDX-License-Identifier: BSL-1.0

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.SocketChannel;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** The other end of jdk_contender.hpp. Its arguments are SOCKET THREADS QUEUE. */
public final class JdkPool {
    /** A pool thread with its own socket to the dependency. */
    private static final class Worker extends Thread {
        private final SocketChannel dependency;
        private final ByteBuffer message = messageOf(1);

        Worker(Runnable body, SocketChannel dependency) {
            super(body);
            this.dependency = dependency;
        }

        void call(long request) {
            try {
                dependency.write(message.clear().putLong(request).flip());
                receive(dependency, message);
            } catch (IOException problem) {
                throw new UncheckedIOException(problem);
            }
        }
    }

    private static ByteBuffer messageOf(int numbers) {
        return ByteBuffer.allocateDirect(numbers * Long.BYTES).order(ByteOrder.nativeOrder());
    }

    /** Fills the message, or returns false at the end of the stream. */
    private static boolean receive(SocketChannel channel, ByteBuffer message) throws IOException {
        message.clear();
        while (message.hasRemaining()) {
            if (channel.read(message) < 0)
                return false;
        }
        return true;
    }

    private static SocketChannel connect(String path) {
        try {
            return SocketChannel.open(UnixDomainSocketAddress.of(path));
        } catch (IOException problem) {
            throw new UncheckedIOException(problem);
        }
    }

    public static void main(String[] arguments) throws IOException {
        Thread.setDefaultUncaughtExceptionHandler((thread, problem) -> {
            problem.printStackTrace();
            Runtime.getRuntime().halt(1);
        });
        String path = arguments[0];
        int threads = Integer.parseInt(arguments[1]);
        int queue = Integer.parseInt(arguments[2]);

        SocketChannel offers = connect(path);
        ThreadPoolExecutor pool = new ThreadPoolExecutor(threads, threads, 0, TimeUnit.SECONDS,
                new LinkedBlockingQueue<>(queue), body -> new Worker(body, connect(path)),
                new ThreadPoolExecutor.DiscardPolicy());
        pool.prestartAllCoreThreads();

        ByteBuffer offer = messageOf(2);
        while (receive(offers, offer)) {
            long request = offer.getLong(0);
            long deadline = offer.getLong(Long.BYTES);
            pool.execute(() -> {
                // On Linux, nanoTime and std::chrono::steady_clock read the same clock.
                if (System.nanoTime() < deadline)
                    ((Worker) Thread.currentThread()).call(request);
            });
        }
        pool.shutdown();
    }
}
