package imosbridge;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStreamReader;
import java.io.Reader;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import org.nlogo.api.Agent;
import org.nlogo.api.AgentSet;
import org.nlogo.api.DefaultClassManager;
import org.nlogo.api.ExtensionException;
import org.nlogo.api.ExtensionManager;
import org.nlogo.api.ImportErrorHandler;
import org.nlogo.api.PrimitiveManager;
import org.nlogo.api.World;
import org.nlogo.nvm.Workspace;

/**
 * The extension's hooks. NetLogo makes one of these per workspace, and it owns all state:
 * workspaces may share a class loader, so nothing is static.
 */
public final class ImosExtension extends DefaultClassManager
    implements Consumer<UnaryOperator<String>> {
  private final Properties settings = new Properties();
  private Link link;

  @Override
  public void runOnce(ExtensionManager manager) {
    Object workspace = ((org.nlogo.workspace.ExtensionManager) manager).workspace();
    link = new Link((Workspace) workspace, settings);
  }

  @Override
  public void load(PrimitiveManager primitives) throws ExtensionException {
    try (Reader reader =
        new InputStreamReader(getClass().getResourceAsStream("imos.properties"), UTF_8)) {
      settings.load(reader);
    } catch (IOException | NullPointerException error) {
      throw new ExtensionException("This imos.jar is incomplete. Run `pyimos netlogo install`.");
    }
    for (Object row : (List<?>) Json.read(settings.getProperty("primitives"))) {
      primitives.addPrimitive(
          (String) ((List<?>) row).get(0), Forwarder.fromRow(link, (List<?>) row));
    }
  }

  /** Takes the function through which a hosting Python serves this workspace. */
  @Override
  public void accept(UnaryOperator<String> host) {
    link.useHost(host);
  }

  @Override
  public void unload(ExtensionManager manager) {
    synchronized (link) {
      try {
        if (link.isOpen()) {
          link.flushEvents();
        }
      } catch (ExtensionException error) {
        System.err.println(error.getMessage());
      } finally {
        link.close();
      }
    }
  }

  @Override
  public void clearAll() {
    synchronized (link) {
      if (!link.isOpen()) {
        return;
      }
      try {
        link.clear();
      } catch (ExtensionException error) {
        // A dead child is replaced at the next call, but a trace that was not written must raise.
        if (link.isOpen()) {
          throw new IllegalStateException(error.getMessage());
        }
        System.err.println(error.getMessage());
      }
    }
  }

  @Override
  public StringBuilder exportWorld() {
    StringBuilder text = new StringBuilder();
    synchronized (link) {
      if (!link.isOpen()) {
        return text;
      }
      link.agents.endDeadEpisodes();
      link.agents.restartScanSchedule();
      List<Object> keysAndNames = new ArrayList<>();
      link.agents.keys.forEach((agent, key) -> keysAndNames.add(List.of(key, agent.toString())));
      try {
        for (Object row : (List<?>) link.call("_export", List.of(keysAndNames))) {
          List<?> cells = (List<?>) row;
          text.append("\"" + cells.get(0) + "\",\"" + cells.get(1) + "\"" + System.lineSeparator());
        }
      } catch (ExtensionException error) {
        throw new IllegalStateException(error.getMessage());
      }
    }
    return text;
  }

  @Override
  public void importWorld(
      List<String[]> lines, ExtensionManager manager, ImportErrorHandler handler)
      throws ExtensionException {
    World world = link.workspace.world();
    Map<String, Agent> byName = new HashMap<>();
    byName.put(world.observer().toString(), world.observer());
    for (AgentSet agentSet : List.of(world.turtles(), world.patches(), world.links())) {
      agentSet.agents().forEach(agent -> byName.put(agent.toString(), agent));
    }
    synchronized (link) {
      link.open();
      link.agents.idempotentCalls.clear();
      link.agents.restartScanSchedule();
      List<Object> rows = new ArrayList<>();
      for (String[] line : lines) {
        Agent agent = byName.get(line[0]);
        Long key = agent == null ? null : link.agents.getKey(agent);
        rows.add(Arrays.asList(key, line[0], line.length > 1 ? line[1] : ""));
      }
      link.call("_import", List.of(rows));
    }
  }
}
