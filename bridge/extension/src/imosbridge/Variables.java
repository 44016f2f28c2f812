package imosbridge;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import org.nlogo.api.Agent;
import org.nlogo.api.AgentSet;
import org.nlogo.api.ExtensionException;
import org.nlogo.api.World;

/** Reads and writes agents' variables by name. */
final class Variables {
  private static final Set<String> BUILT_IN_NAMES = Set.of("XCOR", "YCOR", "HEADING");

  private final Set<String> validNames = new HashSet<>(BUILT_IN_NAMES);
  private List<String> watchedNames = List.of();

  /** Sets the variables that are sent with every step, for the trace. */
  void setWatchedNames(List<?> names) {
    watchedNames = new ArrayList<>();
    for (Object name : names) {
      watchedNames.add(name.toString().toUpperCase(Locale.ENGLISH));
    }
    validNames.retainAll(BUILT_IN_NAMES);
  }

  List<Object> readWatched(World world, Agent agent) throws ExtensionException {
    List<Object> values = new ArrayList<>(watchedNames.size());
    for (String name : watchedNames) {
      values.add(Values.fromNetLogo(lookUp(world, agent, name)));
    }
    return values;
  }

  private Object lookUp(World world, Agent agent, String name) throws ExtensionException {
    if (name.equals("TICKS")) {
      return world.ticks() < 0 ? null : world.ticks();
    }
    int index = findIndex(world, agent, name);
    if (index >= 0) {
      return agent.getVariable(index);
    }
    index = findIndex(world, world.observer(), name);
    if (index >= 0) {
      return world.observer().getVariable(index);
    }
    // Another breed's variable is a missing value; one that no agent has is an error.
    if (!validNames.contains(name) && !anyAgentHas(world, name)) {
      throw new ExtensionException(
          "The trace cannot record " + name + ": no agent has that variable.");
    }
    validNames.add(name);
    return null;
  }

  private static boolean anyAgentHas(World world, String name) {
    for (AgentSet agentSet : List.of(world.turtles(), world.links())) {
      for (Agent agent : agentSet.agents()) {
        if (findIndex(world, agent, name) >= 0) {
          return true;
        }
      }
    }
    return false;
  }

  /** The sliders, switches, choosers and inputs, as pairs of name and value. */
  static List<Object> listWidgets(World world) {
    List<Object> pairs = new ArrayList<>();
    for (int i = 0, count = countWidgets(world); i < count; i++) {
      String name = ((org.nlogo.agent.World) world).observerOwnsNameAt(i);
      pairs.add(Arrays.asList(name, Values.fromNetLogo(world.observer().getVariable(i))));
    }
    return pairs;
  }

  /** Widgets are the first globals. Their list is Scala's, whose type differs between versions. */
  private static int countWidgets(World world) {
    try {
      Object program = World.class.getMethod("program").invoke(world);
      Object names = program.getClass().getMethod("interfaceGlobals").invoke(program);
      return (Integer) names.getClass().getMethod("length").invoke(names);
    } catch (ReflectiveOperationException error) {
      throw new IllegalStateException(error);
    }
  }

  static int requireIndex(World world, Agent agent, String name) throws ExtensionException {
    int index = findIndex(world, agent, name);
    if (index < 0) {
      throw new ExtensionException(
          "(" + agent + ") has no variable of its own named " + name + ".");
    }
    return index;
  }

  private static int findIndex(World world, Agent agent, String name) {
    return ((org.nlogo.agent.World) world).indexOfVariable((org.nlogo.agent.Agent) agent, name);
  }
}
