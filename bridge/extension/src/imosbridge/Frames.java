package imosbridge;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;

/**
 * Requests and replies over a pair of pipes.
 *
 * <p>A request is one line. A reply is one line after the byte STX, so that whatever an interpreter
 * prints as it starts is never parsed as one.
 */
final class Frames {
  private static final int STX = 2;
  private static final long POLL_DURATION_NS = 200_000;
  private static final int MAX_BACKOFF = 255;

  private final InputStream in;
  private final OutputStream out;
  private final OutputStream diagnostics;
  private final byte[] buffer = new byte[1 << 16];
  private final ByteArrayOutputStream reply = new ByteArrayOutputStream();
  private int start;
  private int end;
  private boolean inReply;
  private int pendingReplyCount;
  private int backoff;
  private int pollsToSkip;

  Frames(InputStream in, OutputStream out, OutputStream diagnostics) {
    this.in = in;
    this.out = out;
    this.diagnostics = diagnostics;
  }

  String exchange(String request) throws IOException {
    // Discard the replies to calls that were aborted, such as by a stack overflow.
    while (pendingReplyCount > 0) {
      readReply();
    }
    out.write(request.concat("\n").getBytes(UTF_8));
    pendingReplyCount++;
    out.flush();
    return readReply();
  }

  /** Busy-waits with backoff, as child.py does: most replies arrive before a thread can wake. */
  private void pollForReply() throws IOException {
    if (pollsToSkip > 0) {
      pollsToSkip--;
      return;
    }
    long deadline = System.nanoTime() + POLL_DURATION_NS;
    while (in.available() == 0) {
      if (System.nanoTime() > deadline) {
        pollsToSkip = backoff = Math.min(2 * backoff + 1, MAX_BACKOFF);
        return;
      }
    }
    backoff = backoff * 15 / 16;
  }

  private String readReply() throws IOException {
    while (true) {
      if (start == end) {
        pollForReply();
        int count = in.read(buffer);
        if (count < 0) {
          throw new EOFException();
        }
        start = 0;
        end = count;
      }
      int delimiter = inReply ? '\n' : STX;
      int stop = start;
      while (stop < end && buffer[stop] != delimiter) {
        stop++;
      }
      if (stop > start) {
        (inReply ? reply : diagnostics).write(buffer, start, stop - start);
      }
      start = Math.min(stop + 1, end);
      if (stop < end) {
        inReply = !inReply;
        if (inReply) {
          reply.reset();
        } else {
          pendingReplyCount--;
          return reply.toString(UTF_8);
        }
      }
    }
  }
}
