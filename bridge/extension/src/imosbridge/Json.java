package imosbridge;

import java.util.ArrayList;
import java.util.List;

/** The part of JSON that the protocol uses: null, booleans, numbers, strings and lists. */
final class Json {
  // Both ends recurse, and a request that Python cannot decode would lose its events.
  private static final int MAX_DEPTH = 100;

  private final String text;
  private int position;

  private Json(String text) {
    this.text = text;
  }

  /** Appends a value in ASCII, on one line. Anything else is written as its text. */
  static void write(StringBuilder out, Object value) {
    write(out, value, 0);
  }

  private static void write(StringBuilder out, Object value, int depth) {
    if (value instanceof Double) {
      double number = (Double) value;
      if (number == (int) number) {
        out.append((int) number).append(".0");
      } else {
        out.append(Double.isFinite(number) ? value : null);
      }
    } else if (value == null || value instanceof Boolean || value instanceof Number) {
      out.append(value);
    } else if (value instanceof Iterable) {
      String separator = "";
      out.append('[');
      for (Object item : (Iterable<?>) value) {
        write(out.append(separator), item, incrementDepth(depth));
        separator = ",";
      }
      out.append(']');
    } else {
      writeString(out, value.toString());
    }
  }

  private static int incrementDepth(int depth) {
    if (depth == MAX_DEPTH) {
      throw new IllegalArgumentException("Lists are nested about " + MAX_DEPTH + " deep, or more.");
    }
    return depth + 1;
  }

  private static void writeString(StringBuilder out, String text) {
    out.append('"');
    for (int i = 0; i < text.length(); i++) {
      char c = text.charAt(i);
      if (c == '"' || c == '\\') {
        out.append('\\').append(c);
      } else if (c >= ' ' && c <= '~') {
        out.append(c);
      } else if (Character.isSurrogate(c) && !isPaired(text, i)) {
        throw new IllegalArgumentException(
            "A string has an unpaired surrogate: half of a character, such as an emoji.");
      } else {
        out.append("\\u").append(Integer.toHexString(0x10000 | c), 1, 5);
      }
    }
    out.append('"');
  }

  private static boolean isPaired(String text, int i) {
    int first = Character.isHighSurrogate(text.charAt(i)) ? i : i - 1;
    return first >= 0 && Character.isSupplementaryCodePoint(text.codePointAt(first));
  }

  /** Reads one value, written without spaces. Numbers become doubles. */
  static Object read(String text) {
    Json json = new Json(text);
    try {
      Object value = json.readValue(0);
      if (json.position == text.length()) {
        return value;
      }
    } catch (IndexOutOfBoundsException | NumberFormatException error) {
      // Reported below.
    }
    throw new IllegalArgumentException(
        "Python's reply cannot be read, at character " + json.position + ".");
  }

  private Object readValue(int depth) {
    char first = text.charAt(position);
    if (first == '"') {
      return readString();
    }
    if (first == '[') {
      return readList(depth);
    }
    int start = position;
    while (position < text.length()
        && text.charAt(position) != ','
        && text.charAt(position) != ']') {
      position++;
    }
    String token = text.substring(start, position);
    switch (token) {
      case "null":
        return null;
      case "true":
        return Boolean.TRUE;
      case "false":
        return Boolean.FALSE;
      default:
        Double number = Double.valueOf(token);
        if (!Double.isFinite(number)) {
          throw new NumberFormatException(); // NetLogo has no such number
        }
        return number;
    }
  }

  private List<Object> readList(int depth) {
    List<Object> items = new ArrayList<>();
    if (text.charAt(position + 1) == ']') {
      position += 2;
      return items;
    }
    do {
      position++;
      items.add(readValue(incrementDepth(depth)));
    } while (text.charAt(position) == ',');
    if (text.charAt(position++) != ']') {
      throw new NumberFormatException();
    }
    return items;
  }

  private String readString() {
    StringBuilder out = new StringBuilder();
    for (char c = text.charAt(++position); c != '"'; c = text.charAt(++position)) {
      if (c != '\\') {
        out.append(c);
      } else if (text.charAt(++position) == 'u') {
        out.append((char) Integer.parseInt(text.substring(position + 1, position + 5), 16));
        position += 4;
      } else {
        out.append("\"\\/\b\f\n\r\t".charAt("\"\\/bfnrt".indexOf(text.charAt(position))));
      }
    }
    position++;
    return out.toString();
  }
}
