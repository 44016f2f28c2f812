package imosbridge;

import java.util.List;

/** Python's reply: [result], or [result, error, variables to observe from now on]. */
final class Reply {
  /** A call that fails may still have a partial result. */
  final Object result;

  final String error;
  final List<?> watchedNames;

  Reply(String text) {
    Object value = Json.read(text);
    try {
      List<?> parts = (List<?>) value;
      result = parts.get(0);
      error = parts.size() == 1 ? null : (String) parts.get(1);
      watchedNames = parts.size() == 1 ? null : (List<?>) parts.get(2);
    } catch (ClassCastException | IndexOutOfBoundsException | NullPointerException cause) {
      throw new IllegalArgumentException("Python's reply has the wrong shape.");
    }
  }
}
