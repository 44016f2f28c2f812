package imosbridge;

import static imosbridge.Reflection.createProxy;
import static imosbridge.Reflection.findMethod;
import static imosbridge.Reflection.invoke;

import java.io.IOException;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

/**
 * NetLogo's headless BehaviorSpace, wrapped so that it reports errors and exits.
 *
 * <p>By itself, 7.0 drops every runtime error and writes a table as if nothing had happened, and
 * 6.4 never exits after a compile error. The environment variable PYIMOS_EXPERIMENT holds the JSON
 * list [model, experiment, table, thread count, whether to update plots, Python's process ID].
 */
public final class Experiment {
  private static final int POLL_INTERVAL_MS = 100;

  private final List<?> request = (List<?>) Json.read(System.getenv("PYIMOS_EXPERIMENT"));
  private final String modelPath = (String) request.get(0);
  private final String name = (String) request.get(1);
  private final String tablePath = (String) request.get(2);
  private final int maxThreadCount = ((Double) request.get(3)).intValue();
  private final boolean updatesPlots = (Boolean) request.get(4);
  private final long parentId = ((Double) request.get(5)).longValue();
  private final List<Object> workspaces = new ArrayList<>();
  private final Map<Object, Object> lastMeasurements = new HashMap<>(); // by workspace
  private String stage = "model";

  private Experiment() {}

  /** Runs in place of the main class of NetLogo's native launcher, as a Java agent. */
  public static void premain(String options) {
    // Any Java that the model starts inherits the agent.
    if (System.getProperty("sun.java.command", "").endsWith(" --imos-experiment")) {
      main(new String[0]);
    }
  }

  public static void main(String[] arguments) {
    Experiment experiment = new Experiment();
    Thread watcher = new Thread(experiment::exitOnRequest, "imos stop");
    watcher.setDaemon(true);
    watcher.start();
    try {
      experiment.run();
    } catch (Throwable error) {
      printError(experiment.stage, 0, error);
      System.exit(1);
    }
    System.exit(0);
  }

  /**
   * Exits, through the shutdown hooks, when Python sends a byte or has exited. It polls, since on
   * Windows a blocked read of standard input can block the loading of libraries.
   */
  private void exitOnRequest() {
    ProcessHandle parent = ProcessHandle.of(parentId).orElse(null);
    try {
      while (parent != null && parent.isAlive() && System.in.available() == 0) {
        Thread.sleep(POLL_INTERVAL_MS);
      }
    } catch (IOException | InterruptedException error) {
      // The pipe has been closed.
    }
    System.exit(1);
  }

  private void run() throws Exception {
    invoke(Class.forName("org.nlogo.headless.Main"), "setHeadlessProperty");
    Object firstWorkspace = openWorkspace();
    stage = "experiment";
    Object protocol = findProtocol(firstWorkspace);
    if (findMethod(protocol, "errorBehavior", 0) != null) {
      // By default, 7.1 ends a run at its first failed metric.
      Class<?> behavior = Class.forName("org.nlogo.api.LabProtocol$IgnoreErrors$");
      invoke(protocol, "errorBehavior_$eq", behavior.getField("MODULE$").get(null));
    }
    int runCount = (Integer) invoke(protocol, "countRuns");
    int threadCount = Math.max(1, Math.min(runCount, maxThreadCount));
    while (workspaces.size() < threadCount) {
      openWorkspace();
    }
    Object lab = invoke(Class.forName("org.nlogo.headless.HeadlessWorkspace"), "newLab");
    Object worker = invoke(lab, "newWorker", protocol);
    Object dimensions = invoke(invoke(firstWorkspace, "world"), "getDimensions");
    Queue<Object> unassigned = new ConcurrentLinkedQueue<>(workspaces);
    ThreadLocal<Object> threadWorkspace = ThreadLocal.withInitial(unassigned::remove);
    Object getWorkspace =
        createProxy("scala.Function0", (self, method, inputs) -> threadWorkspace.get());
    try (PrintWriter table = new PrintWriter(tablePath, "UTF-8")) {
      invoke(worker, "compile", firstWorkspace);
      invoke(worker, "addTableWriter", modelPath, dimensions, table);
      invoke(worker, "addListener", createErrorListener());
      invoke(worker, "run", firstWorkspace, getWorkspace, threadCount);
    } finally {
      workspaces.forEach(workspace -> invoke(workspace, "dispose"));
    }
  }

  private Object openWorkspace() throws ReflectiveOperationException {
    Object workspace = invoke(Class.forName("org.nlogo.headless.HeadlessWorkspace"), "newInstance");
    Class<?> actions = Class.forName("org.nlogo.api.PlotCompilationErrorAction$Ignore$");
    invoke(workspace, "setPlotCompilationErrorAction", actions.getField("MODULE$").get(null));
    invoke(workspace, "open", modelPath, false);
    invoke(workspace, "setShouldUpdatePlots", updatesPlots);
    workspaces.add(workspace);
    return workspace;
  }

  private Object findProtocol(Object workspace) throws ClassNotFoundException {
    Class<?> coordinator = Class.forName("org.nlogo.headless.BehaviorSpaceCoordinator");
    Object protocols =
        findMethod(coordinator, "protocolsFromModel", 1) == null
            ? invoke(coordinator, "protocolsFromModel", modelPath, workspace)
            : invoke(coordinator, "protocolsFromModel", modelPath);
    for (; !(Boolean) invoke(protocols, "isEmpty"); protocols = invoke(protocols, "tail")) {
      Object protocol = invoke(protocols, "head");
      if (invoke(protocol, "name").equals(name)) {
        return protocol;
      }
    }
    throw new IllegalArgumentException("NetLogo found no experiment " + name);
  }

  /** BehaviorSpace calls its listeners from one thread at a time. */
  private Object createErrorListener() throws ClassNotFoundException {
    return createProxy(
        "org.nlogo.nvm.LabInterface$ProgressListener",
        (self, method, inputs) -> {
          if (method.getName().equals("measurementsTaken")) {
            lastMeasurements.put(inputs[0], inputs[3]);
          } else if (method.getName().equals("runtimeError")) {
            // The value of a failed metric is its error.
            Object values = lastMeasurements.get(inputs[0]);
            boolean isMetric = values != null && (Boolean) invoke(values, "contains", inputs[2]);
            printError(isMetric ? "metric" : "run", inputs[1], (Throwable) inputs[2]);
          }
          return null;
        });
  }

  private static void printError(String stage, Object runNumber, Throwable error) {
    System.err.println("imos-error " + stage + " " + runNumber + " " + Errors.encode(error));
  }
}
