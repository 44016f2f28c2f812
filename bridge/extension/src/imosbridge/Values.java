package imosbridge;

import java.util.ArrayList;
import java.util.List;
import org.nlogo.api.Agent;
import org.nlogo.api.AgentSet;
import org.nlogo.api.ExtensionException;
import org.nlogo.core.LogoList;
import org.nlogo.core.Nobody$;

/** NetLogo's values as JSON's, and back. Null is nobody. */
final class Values {
  private Values() {}

  static Object fromNetLogo(Object value) {
    if (value instanceof LogoList) {
      List<Object> items = new ArrayList<>();
      for (Object item : ((LogoList) value).javaIterable()) {
        items.add(fromNetLogo(item));
      }
      return items;
    }
    return value == Nobody$.MODULE$ ? null : value;
  }

  /** Converts a scalar or a flat list. JSON would disguise an agent as a string, and NaN as null. */
  static Object requireScalars(String name, Object value) throws ExtensionException {
    if (value instanceof LogoList) {
      List<Object> items = new ArrayList<>();
      for (Object item : ((LogoList) value).javaIterable()) {
        if (!isScalar(item)) {
          throw makeScalarError("Item " + items.size() + " of " + name, item);
        }
        items.add(item);
      }
      return items;
    }
    if (!isScalar(value)) {
      throw makeScalarError(name, value);
    }
    return value;
  }

  private static boolean isScalar(Object value) {
    return value instanceof Double
        ? Double.isFinite((Double) value)
        : value instanceof String || value instanceof Boolean;
  }

  private static ExtensionException makeScalarError(String name, Object value) {
    String description = value + ".";
    if (value instanceof Agent) {
      description = "an agent: (" + value + "). Use its variables, such as its color.";
    } else if (value instanceof AgentSet) {
      description = "an agentset. Use a summary of it, such as its count.";
    } else if (value instanceof LogoList) {
      description = "a list. Join lists with sentence.";
    } else if (value == Nobody$.MODULE$) {
      description = "nobody. Use a boolean for whether the agent exists.";
    }
    return new ExtensionException(
        name + " must be a string, a finite number or a boolean, not " + description);
  }

  static Object toNetLogo(Object value) {
    if (value instanceof List) {
      List<Object> items = new ArrayList<>();
      for (Object item : (List<?>) value) {
        items.add(toNetLogo(item));
      }
      return LogoList.fromJava(items);
    }
    return value == null ? Nobody$.MODULE$ : value;
  }
}
