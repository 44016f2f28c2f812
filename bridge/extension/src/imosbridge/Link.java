package imosbridge;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Properties;
import java.util.function.UnaryOperator;
import org.nlogo.api.ExtensionException;
import org.nlogo.nvm.Workspace;

/**
 * One workspace's connection to Python, over either transport.
 *
 * <p>A request is [name, caller, inputs, watched variables, events].
 */
final class Link {
  private static final String INSTALL_HINT =
      "Run `pyimos netlogo install` again, then restart NetLogo.";
  private static final int MAX_PENDING_EVENTS = 1024;
  private static final double MAX_DEFERRED_MAGNITUDE = 1e15;

  private final List<Object> pendingEvents = new ArrayList<>();
  final Agents agents = new Agents(pendingEvents);
  final Variables variables = new Variables();
  final Workspace workspace;
  private final Properties settings;
  private UnaryOperator<String> host;
  private UnaryOperator<String> python;
  private int runNumber;
  private String experimentName;

  Link(Workspace workspace, Properties settings) {
    this.workspace = workspace;
    this.settings = settings;
  }

  /** Makes the link call this function, in a hosting Python, instead of starting a child. */
  void useHost(UnaryOperator<String> host) {
    this.host = host;
  }

  boolean isOpen() {
    return python != null;
  }

  /** Prepares a call. Python starts only here, since many workspaces never need it. */
  void open() throws ExtensionException {
    if (python == null) {
      connect();
    }
    String name = workspace.behaviorSpaceExperimentName();
    if (workspace.behaviorSpaceRunNumber() != runNumber || !name.equals(experimentName)) {
      agents.endDeadEpisodes(); // they belong to the previous run's trace
      runNumber = workspace.behaviorSpaceRunNumber();
      experimentName = name;
      List<Object> widgets = Variables.listWidgets(workspace.world());
      pendingEvents.add(
          Arrays.asList("run", runNumber, experimentName, workspace.getModelFileName(), widgets));
    }
  }

  /** Ends the run, so that the next call begins another. */
  void clear() throws ExtensionException {
    agents.removeTurtlesDeadBeforeClear();
    call("_clear", List.of());
    agents.clear();
    experimentName = null;
  }

  /** Delivers the deaths and deferred commands that no request has carried yet. */
  void flushEvents() throws ExtensionException {
    agents.endDeadEpisodes();
    if (!pendingEvents.isEmpty()) {
      call("_flush", List.of());
    }
  }

  private void connect() throws ExtensionException {
    String pythonOverride = System.getenv().getOrDefault("PYIMOS_PYTHON", "");
    String program = pythonOverride.isEmpty() ? settings.getProperty("python") : pythonOverride;
    String hint =
        pythonOverride.isEmpty()
            ? INSTALL_HINT
            : "Set PYIMOS_PYTHON to a Python that has pyimos, or unset it.";
    // Runs that share this token were made by one NetLogo.
    String token =
        ProcessHandle.current().pid() + "-" + ManagementFactory.getRuntimeMXBean().getStartTime();
    try {
      python =
          host != null
              ? host
              : new PythonChild(List.of(program, "-P", "-X", "utf8", "-m", "pyimos_bridge.child"));
      unwrapResult(send("_hello", null, List.of(settings.getProperty("protocol"), token), null));
    } catch (IOException | UncheckedIOException error) {
      close();
      String cause = error instanceof IOException ? "cannot be started" : error.getMessage();
      throw new ExtensionException("The Python at " + program + " " + cause + ". " + hint);
    } catch (ExtensionException error) {
      close();
      throw error;
    }
  }

  Reply exchange(String name, Long caller, List<?> inputs, List<?> observed)
      throws ExtensionException {
    try {
      return send(name, caller, inputs, observed);
    } catch (UncheckedIOException error) {
      close();
      throw new ExtensionException(
          "The Python process that held the learners "
              + error.getMessage()
              + ". Run setup to start again.");
    }
  }

  /** Queues a command for the next request, and returns true, if it cannot fail. */
  boolean defer(String name, Long caller, List<?> inputs) {
    for (Object input : inputs) {
      if (!(input instanceof Double && Math.abs((Double) input) <= MAX_DEFERRED_MAGNITUDE)) {
        return false;
      }
    }
    return pendingEvents.size() < MAX_PENDING_EVENTS
        && pendingEvents.add(List.of("call", name, caller, inputs));
  }

  Object call(String name, List<?> inputs) throws ExtensionException {
    return unwrapResult(exchange(name, null, inputs, null));
  }

  static Object unwrapResult(Reply reply) throws ExtensionException {
    if (reply.error != null) {
      throw new ExtensionException(reply.error);
    }
    return reply.result;
  }

  private Reply send(String name, Long caller, List<?> inputs, List<?> observed)
      throws ExtensionException {
    try {
      StringBuilder request = new StringBuilder(512);
      Json.write(request, Arrays.asList(name, caller, inputs, observed, pendingEvents));
      String replyText = python.apply(request.toString());
      pendingEvents.clear(); // delivered, even if the reply is an error
      Reply reply = new Reply(replyText);
      if (reply.watchedNames != null) {
        variables.setWatchedNames(reply.watchedNames);
      }
      return reply;
    } catch (IllegalArgumentException error) {
      throw new ExtensionException(error.getMessage());
    }
  }

  void close() {
    if (python instanceof PythonChild) {
      ((PythonChild) python).close();
    }
    python = null;
    experimentName = null;
    pendingEvents.clear();
    agents.clear();
    variables.setWatchedNames(List.of());
  }
}
