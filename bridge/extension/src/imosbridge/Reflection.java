package imosbridge;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;

/** Calls to NetLogo methods whose Scala types differ between its versions. */
final class Reflection {
  private Reflection() {}

  /** Calls a public method of an object, or a static one of a class, and rethrows its error. */
  static Object invoke(Object target, String name, Object... inputs) {
    Method method = findMethod(target, name, inputs.length);
    if (method == null) {
      throw new IllegalStateException("This NetLogo has no method " + name + ".");
    }
    try {
      return method.invoke(target, inputs);
    } catch (InvocationTargetException error) {
      throw rethrow(error.getCause());
    } catch (IllegalAccessException error) {
      throw new IllegalStateException(error);
    }
  }

  static Method findMethod(Object target, String name, int parameterCount) {
    Class<?> type = target instanceof Class ? (Class<?>) target : target.getClass();
    for (Method method : type.getMethods()) {
      if (method.getName().equals(name) && method.getParameterCount() == parameterCount) {
        return method;
      }
    }
    return null;
  }

  static Object createProxy(String interfaceName, InvocationHandler handler)
      throws ClassNotFoundException {
    Class<?> type = Class.forName(interfaceName);
    return Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, handler);
  }

  /** Throws a checked exception without declaring it, as Scala does. */
  @SuppressWarnings("unchecked")
  private static <T extends Throwable> RuntimeException rethrow(Throwable error) throws T {
    throw (T) error;
  }
}
