package imosbridge;

import static imosbridge.Reflection.invoke;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;

/**
 * Evaluates several reporters in one call from Python, on the calling thread.
 *
 * <p>BehaviorSpace hands each reporter to NetLogo's job thread, which costs more than most
 * reporters do. As there, each one draws from its own copy of the main random generator.
 */
public final class Reporters {
  private final List<Object> thunks = new ArrayList<>();
  private final Object evaluator;
  private final Object observer;
  private final Object owner;
  private final Method callThunk =
      Class.forName("org.nlogo.api.ReporterLogoThunk").getMethod("call");
  private final Method getResult = Class.forName("scala.util.Try").getMethod("get");

  public Reporters(Object workspace, Object jobOwner) throws ReflectiveOperationException {
    evaluator =
        Class.forName("org.nlogo.workspace.Evaluator").getConstructors()[0].newInstance(workspace);
    observer = invoke(invoke(workspace, "world"), "observer");
    Object random = invoke(jobOwner, "random");
    Method cloneRandom = random.getClass().getMethod("clone");
    owner =
        Reflection.createProxy(
            "org.nlogo.api.JobOwner",
            (self, method, inputs) ->
                method.getName().equals("random")
                    ? cloneRandom.invoke(random)
                    : method.invoke(jobOwner, inputs));
  }

  /** Compiles a reporter for the observer. */
  public void add(String code) {
    thunks.add(invoke(evaluator, "makeReporterThunk", code, observer, owner));
  }

  /** Returns a double[] if every value is a number, or else an Object[] of values and errors. */
  public Object evaluate() throws IllegalAccessException {
    Object[] values = new Object[thunks.size()];
    double[] numbers = new double[values.length];
    boolean areNumbers = true;
    for (int i = 0; i < values.length; i++) {
      try {
        values[i] = getResult.invoke(callThunk.invoke(thunks.get(i)));
      } catch (InvocationTargetException error) {
        values[i] = error.getCause();
      }
      if (values[i] instanceof Double) {
        numbers[i] = (Double) values[i];
      } else {
        areNumbers = false;
      }
    }
    return areNumbers ? numbers : values;
  }
}
