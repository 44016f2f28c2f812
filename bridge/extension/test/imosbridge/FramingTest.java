package imosbridge;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.concurrent.Callable;

/** Tests of the framing that need only a JDK. The arguments are a case's name and a Python. */
public final class FramingTest {
  private static String python;

  public static void main(String[] arguments) throws Exception {
    python = arguments[1];
    FramingTest.class.getDeclaredMethod(arguments[0]).invoke(null);
  }

  static void jsonWritesAsciiOnOneLine() {
    StringBuilder out = new StringBuilder();
    Json.write(out, Arrays.asList("a\"\\\n\u00e9\ud83d\ude00", 5.0, -0.25, 1e20, 7L, true, null));
    assertEqual(
        "[\"a\\\"\\\\\\u000a\\u00e9\\ud83d\\ude00\",5.0,-0.25,1.0E20,7,true,null]", out.toString());
  }

  static void jsonReadsEveryValueType() {
    assertEqual(
        Arrays.asList("\"\\/\b\f\n\r\t\u0001],", 1.0, -2.5e-7, List.of(List.of(), true), null),
        Json.read("[\"\\\"\\\\\\/\\b\\f\\n\\r\\t\\u0001],\",1,-2.5e-7,[[],true],null]"));
  }

  static void jsonRejectsMalformedText() {
    for (String text :
        List.of("", "[", "[1", "[1]]", "[\"a]", "[\"a\"b]", "[x]", "[\"\\q\"]", "{}")) {
      assertThrows(IllegalArgumentException.class, () -> Json.read(text));
    }
    for (String unpaired : List.of("\ud83d", "\ude00", "a\ude00\ud83d")) {
      assertThrows(
          IllegalArgumentException.class,
          () -> {
            Json.write(new StringBuilder(), unpaired);
            return null;
          });
    }
  }

  static void framesJoinFragmentedReplies() throws Exception {
    InputStream oneByteStream =
        new ByteArrayInputStream("\2[\"\u65e5\u672c\"]\n\2[2]\n".getBytes(UTF_8)) {
          @Override
          public int read(byte[] buffer) {
            return read(buffer, 0, 1);
          }
        };
    ByteArrayOutputStream sent = new ByteArrayOutputStream();
    Frames frames = new Frames(oneByteStream, sent, new ByteArrayOutputStream());
    assertEqual("[\"\u65e5\u672c\"]", frames.exchange("first"));
    assertEqual("[2]", frames.exchange("second"));
    assertEqual("first\nsecond\n", sent.toString(UTF_8));
  }

  static void framesForwardOutputOutsideReplies() throws Exception {
    ByteArrayOutputStream diagnostics = new ByteArrayOutputStream();
    Frames frames =
        new Frames(
            toStream("Welcome!\n[0]\nno end\2[1]\n"), new ByteArrayOutputStream(), diagnostics);
    assertEqual("[1]", frames.exchange("a"));
    assertEqual("Welcome!\n[0]\nno end", diagnostics.toString(UTF_8));
  }

  static void framesRejectTruncatedReply() {
    Frames frames = new Frames(toStream("\2[1"), new ByteArrayOutputStream(), System.err);
    assertThrows(EOFException.class, () -> frames.exchange("a"));
  }

  static void framesResynchronizeAfterAbortedCall() throws Exception {
    InputStream failingStream =
        new ByteArrayInputStream("\2[1]\n\2[2]\n".getBytes(UTF_8)) {
          private int reads;

          @Override
          public int read(byte[] buffer) {
            if (++reads == 2) {
              throw new StackOverflowError();
            }
            return read(buffer, 0, 2);
          }
        };
    Frames frames = new Frames(failingStream, new ByteArrayOutputStream(), System.err);
    assertThrows(StackOverflowError.class, () -> frames.exchange("a"));
    assertEqual("[2]", frames.exchange("b"));
  }

  static void childRoundTripsLargeValue() throws Exception {
    PythonChild child =
        startChild(
            "for line in sys.stdin.buffer:\n"
                + "  text = json.dumps(json.loads(line), ensure_ascii=False, separators=',:')\n"
                + "  sys.stdout.buffer.write(b'\\2' + text.encode() + b'\\n'); sys.stdout.flush()");
    List<Object> value =
        List.of("\0\2\n\u2028\ud83d\ude00".repeat(100_000), 0.1, 1e-300, List.of());
    StringBuilder request = new StringBuilder();
    Json.write(request, value);
    Thread.currentThread().interrupt();
    assertEqual(value, Json.read(child.apply(request.toString())));
    child.close();
    assertEqual(true, Thread.interrupted());
    assertEqual(0L, ProcessHandle.current().children().count());
  }

  static void childReportsExitCodeAndLastError() throws Exception {
    PythonChild child = startChild("sys.exit('final message')");
    String message = assertThrows(UncheckedIOException.class, () -> child.apply("[]")).getMessage();
    assertEqual("ended with exit code 1 (final message)", message);
  }

  static void jsonRejectsExcessiveNesting() {
    Object deepest = Json.read("[".repeat(100) + "1" + "]".repeat(100));
    toJson(deepest);
    assertThrows(IllegalArgumentException.class, () -> toJson(List.of(deepest)));
    assertThrows(IllegalArgumentException.class, () -> Json.read("[".repeat(1_000_000)));
  }

  static void childRoundTripsRandomValuesThroughMsgspec() throws Exception {
    PythonChild child =
        startChild(
            "from msgspec.json import decode, encode\n"
                + "for line in sys.stdin.buffer:\n"
                + "  sys.stdout.buffer.write(b'\\2' + encode(decode(line)) + b'\\n')\n"
                + "  sys.stdout.flush()");
    Random random = new Random(1);
    for (int i = 0; i < 3000; i++) {
      Object value = generateValue(random, 4);
      assertEqual(value, Json.read(child.apply(toJson(value))));
    }
    child.close();
  }

  static void replyParsesOrRejectsCorruptedText() throws Exception {
    Random random = new Random(2);
    String[] fragments = {
      "", "[", "]", ",", "\"", "\\", "\\u", "-", "e999", "NaN", "{", "\2", "\n"
    };
    int parsedCount = 0;
    for (int i = 0; i < 20_000; i++) {
      StringBuilder corrupted =
          new StringBuilder(
              toJson(Arrays.asList(generateValue(random, 2), generateValue(random, 0), null)));
      for (int edits = random.nextInt(3); edits > 0 && corrupted.length() > 0; edits--) {
        int position = random.nextInt(corrupted.length());
        corrupted.replace(
            position, position + random.nextInt(4), fragments[random.nextInt(fragments.length)]);
      }
      try {
        ByteArrayOutputStream unused = new ByteArrayOutputStream();
        assertFinite(
            new Reply(new Frames(toStream("\2" + corrupted + "\n"), unused, unused).exchange(""))
                .result);
        parsedCount++;
      } catch (IllegalArgumentException error) {
        assertEqual(true, error.getMessage().startsWith("Python's reply"));
      }
    }
    assertEqual(true, parsedCount > 2000 && parsedCount < 18_000);
  }

  private static void assertFinite(Object value) {
    if (value instanceof List) {
      ((List<?>) value).forEach(FramingTest::assertFinite);
    }
    assertEqual(true, !(value instanceof Double) || Double.isFinite((Double) value));
  }

  private static Object generateValue(Random random, int depth) {
    switch (random.nextInt(depth > 0 ? 7 : 5)) {
      case 0:
        return random.nextBoolean() ? null : (Object) random.nextBoolean();
      case 1:
        return (double) (random.nextLong() >> random.nextInt(64));
      case 2:
        double number = Double.longBitsToDouble(random.nextLong());
        return Double.isFinite(number) ? number : 0.5;
      case 3:
      case 4:
        int[] points =
            random
                .ints(random.nextInt(8), 0, random.nextBoolean() ? 128 : 0x110000)
                .filter(point -> point < 0xd800 || point > 0xdfff)
                .toArray();
        return new String(points, 0, points.length);
      default:
        List<Object> items = new ArrayList<>();
        for (int count = random.nextInt(5); count > 0; count--) {
          items.add(generateValue(random, depth - 1));
        }
        return items;
    }
  }

  private static String toJson(Object value) {
    StringBuilder out = new StringBuilder();
    Json.write(out, value);
    return out.toString();
  }

  private static PythonChild startChild(String code) throws Exception {
    return new PythonChild(List.of(python, "-c", "import json, sys\n" + code));
  }

  private static InputStream toStream(String text) {
    return new ByteArrayInputStream(text.getBytes(UTF_8));
  }

  private static void assertEqual(Object expected, Object actual) {
    if (!Objects.equals(expected, actual)) {
      throw new AssertionError("expected " + expected + " but got " + actual);
    }
  }

  private static Throwable assertThrows(
      Class<? extends Throwable> expectedType, Callable<?> action) {
    try {
      action.call();
    } catch (Throwable thrown) {
      assertEqual(expectedType, thrown.getClass());
      return thrown;
    }
    throw new AssertionError("expected " + expectedType);
  }
}
