package imosbridge;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.UnaryOperator;

/** The Python process of one workspace. It ends when its input closes, however NetLogo ends. */
final class PythonChild implements UnaryOperator<String> {
  private static final int POLL_INTERVAL_MS = 250;
  private static final int HALT_TIMEOUT_MS = 5000;
  private static final int EXIT_TIMEOUT_S = 120;

  private final Process process;
  private final Frames frames;
  private final Thread stderrThread = new Thread(this::forwardErrors, "imos errors");
  private final Thread shutdownHook = new Thread(this::onExit, "imos exit");
  private volatile Thread caller;
  private volatile long callCount;
  private volatile boolean exiting;
  private volatile String lastError = "";

  PythonChild(List<String> command) throws IOException {
    process = new ProcessBuilder(command).start();
    frames = new Frames(process.getInputStream(), process.getOutputStream(), System.err);
    for (Thread thread : List.of(stderrThread, new Thread(this::watchForHalt, "imos halt"))) {
      thread.setDaemon(true);
      thread.start();
    }
    try {
      Runtime.getRuntime().addShutdownHook(shutdownHook);
    } catch (IllegalStateException error) {
      onExit();
    }
  }

  /** Throws UncheckedIOException, with the likely cause as its message, if the child has exited. */
  @Override
  public String apply(String request) {
    callCount++;
    caller = Thread.currentThread();
    try {
      return frames.exchange(request);
    } catch (IOException error) {
      if (exiting) {
        // With an error, BehaviorSpace would continue and write rows for runs that never ran.
        new CompletableFuture<>().completeOnTimeout(null, EXIT_TIMEOUT_S, SECONDS).join();
      }
      close();
      String exitStatus = process.isAlive() ? "" : " with exit code " + process.exitValue();
      String detail = lastError.isEmpty() ? "" : " (" + lastError + ")";
      throw new UncheckedIOException("ended" + exitStatus + detail, error);
    } finally {
      caller = null;
    }
  }

  void close() {
    awaitExit();
    try {
      Runtime.getRuntime().removeShutdownHook(shutdownHook);
    } catch (IllegalStateException error) {
      // The hook is running already.
    }
  }

  private void onExit() {
    exiting = true;
    awaitExit();
  }

  /** Waits for the child to write its traces, so that they exist once NetLogo has ended. */
  private void awaitExit() {
    closeInput();
    boolean halted = Thread.interrupted();
    try {
      process.onExit().completeOnTimeout(process, EXIT_TIMEOUT_S, SECONDS).join();
      stderrThread.join(1000);
    } catch (InterruptedException error) {
      halted = true;
    }
    if (halted) {
      Thread.currentThread().interrupt();
    }
  }

  private void closeInput() {
    try {
      process.getOutputStream().close();
    } catch (IOException error) {
      // The pipe is already closed.
    }
  }

  /** Lets the child write its trace. Where destroy would kill it, it watches its input instead. */
  private void requestTermination() {
    if (process.supportsNormalTermination()) {
      process.toHandle().destroy();
    } else {
      closeInput();
    }
  }

  private void forwardErrors() {
    try (BufferedReader lines =
        new BufferedReader(new InputStreamReader(process.getErrorStream(), UTF_8))) {
      for (String line = lines.readLine(); line != null; line = lines.readLine()) {
        System.err.println(line);
        if (!line.isBlank()) {
          lastError = line;
        }
      }
    } catch (IOException error) {
      // The child has ended.
    }
  }

  /** A read from a pipe ignores Halt, so a call that stays blocked after Halt ends the child. */
  private void watchForHalt() {
    long previousCallCount = 0;
    int blockedMs = 0;
    try {
      while (!process.waitFor(POLL_INTERVAL_MS, MILLISECONDS)) {
        Thread waitingThread = caller;
        blockedMs =
            waitingThread != null && waitingThread.isInterrupted() && callCount == previousCallCount
                ? blockedMs + POLL_INTERVAL_MS
                : 0;
        previousCallCount = callCount;
        if (blockedMs == HALT_TIMEOUT_MS) {
          requestTermination();
        } else if (blockedMs == 6 * HALT_TIMEOUT_MS) {
          process.destroyForcibly();
        }
      }
    } catch (InterruptedException error) {
      // Nothing interrupts this thread but the end of the program.
    }
  }
}
