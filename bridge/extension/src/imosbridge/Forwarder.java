package imosbridge;

import java.net.MalformedURLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import org.nlogo.api.Agent;
import org.nlogo.api.Argument;
import org.nlogo.api.Command;
import org.nlogo.api.Context;
import org.nlogo.api.ExtensionException;
import org.nlogo.api.Reporter;
import org.nlogo.api.World;
import org.nlogo.core.Primitive;
import org.nlogo.core.Syntax;
import org.nlogo.core.SyntaxJ;

/** A primitive, which forwards its name and inputs. Python describes each in one row of a table. */
abstract class Forwarder implements Primitive {
  private final Link link;
  private final String name;
  private final String[] inputTypes;
  private final Syntax syntax;
  private final boolean needsRandomSeed;
  private final boolean needsWatchedVariables;
  private final boolean needsLiveAgents;
  private final boolean mayNeedRandomSeed;
  private final boolean endsDeadEpisodes;
  private final boolean mayEndDeadEpisodes;
  private final boolean isDecision;
  private final boolean isDeferrable;
  private final boolean isIdempotent;
  private final boolean keepsLearner;

  /** A row is [name, input types, syntax types, result type, default arity, min arity, flags]. */
  static Forwarder fromRow(Link link, List<?> row) {
    return getInteger(row, 3) == 0
        ? new CommandForwarder(link, row)
        : new ReporterForwarder(link, row);
  }

  private Forwarder(Link link, List<?> row) {
    this.link = link;
    name = (String) row.get(0);
    inputTypes = ((List<?>) row.get(1)).toArray(new String[0]);
    int[] types = new int[inputTypes.length];
    Arrays.setAll(types, i -> getInteger((List<?>) row.get(2), i));
    if (getInteger(row, 3) == 0) {
      syntax = SyntaxJ.commandSyntax(types);
    } else if (getInteger(row, 5) == inputTypes.length) {
      syntax = SyntaxJ.reporterSyntax(types, getInteger(row, 3));
    } else {
      syntax =
          SyntaxJ.reporterSyntax(types, getInteger(row, 3), getInteger(row, 4), getInteger(row, 5));
    }
    List<?> flags = (List<?>) row.get(6);
    needsRandomSeed = flags.contains("draws");
    needsWatchedVariables = flags.contains("observes");
    needsLiveAgents = flags.contains("counts");
    mayNeedRandomSeed = flags.contains("may-draw");
    endsDeadEpisodes = flags.contains("ends-episodes");
    mayEndDeadEpisodes = flags.contains("may-end-episodes");
    isDecision = flags.contains("decides");
    isDeferrable = flags.contains("deferrable");
    isIdempotent = flags.contains("idempotent");
    keepsLearner = flags.contains("keeps-learner");
  }

  private static int getInteger(List<?> row, int index) {
    return ((Double) row.get(index)).intValue();
  }

  @Override
  public Syntax getSyntax() {
    return syntax;
  }

  Object forward(Argument[] arguments, Context context) throws ExtensionException {
    if (arguments.length > inputTypes.length) {
      throw new ExtensionException(
          "imos:" + name + " takes at most " + inputTypes.length + " inputs.");
    }
    // Inputs run model code, which may itself call Python, so they are evaluated first.
    List<Object> inputs = new ArrayList<>();
    for (int i = 0; i < arguments.length; i++) {
      inputs.add(evaluateArgument(inputTypes[i], arguments[i], context));
    }
    synchronized (link) {
      link.open();
      Agent callingAgent = context.getAgent();
      List<Object> idempotentCall = isIdempotent ? List.of(name, inputs) : null;
      if (isIdempotent && idempotentCall.equals(link.agents.idempotentCalls.get(callingAgent))) {
        return null;
      }
      if (!keepsLearner) {
        link.agents.idempotentCalls.remove(callingAgent);
      }
      World world = link.workspace.world();
      if (isDecision) {
        link.agents.countDecision(world);
      } else if (endsDeadEpisodes) {
        link.agents.endDeadEpisodes();
      } else if (needsLiveAgents) {
        link.agents.removeDeadAgents();
      }
      Long caller = link.agents.getKey(callingAgent);
      if (isDeferrable && link.defer(name, caller, inputs)) {
        return null;
      }
      List<Agent> agents = null;
      String outputVariable = null;
      List<Object> requestInputs = new ArrayList<>();
      if (needsRandomSeed) {
        requestInputs.add(context.getRNG().nextInt());
      } else if (mayNeedRandomSeed || mayEndDeadEpisodes) {
        requestInputs.add(null);
      }
      for (int i = 0; i < inputs.size(); i++) {
        Object input = inputs.get(i);
        switch (inputTypes[i]) {
          case "agent":
            requestInputs.add(link.agents.getKey((Agent) input));
            break;
          case "agentset":
            agents = listAgents(input);
            requestInputs.add(mapAgents(agents, link.agents::getKey));
            break;
          case "reads":
            requestInputs.add(
                mapAgents(agents, agent -> readVariable(world, agent, (String) input)));
            break;
          case "writes":
            outputVariable = (String) input;
            mapAgents(agents, agent -> Variables.requireIndex(world, agent, (String) input));
            break;
          default:
            requestInputs.add(Values.fromNetLogo(input));
        }
      }
      List<?> observed = null;
      if (needsWatchedVariables) {
        observed =
            agents == null
                ? link.variables.readWatched(world, callingAgent)
                : mapAgents(agents, agent -> link.variables.readWatched(world, agent));
      }
      Reply reply = link.exchange(name, caller, requestInputs, observed);
      if ((mayNeedRandomSeed || mayEndDeadEpisodes) && reply.result instanceof List) {
        // Python asks for the call again, with a seed or after a scan for dead agents.
        if (mayEndDeadEpisodes) {
          link.agents.endDeadEpisodes();
        }
        requestInputs.set(0, mayNeedRandomSeed ? context.getRNG().nextInt() : Boolean.TRUE);
        reply = link.exchange(name, caller, requestInputs, observed);
      }
      if (isIdempotent && reply.error == null) {
        link.agents.idempotentCalls.put(callingAgent, idempotentCall);
      }
      if (outputVariable != null && reply.result != null) {
        writeVariable(world, agents, outputVariable, (List<?>) reply.result);
      }
      return Link.unwrapResult(reply);
    }
  }

  private static Object evaluateArgument(String inputType, Argument argument, Context context)
      throws ExtensionException {
    switch (inputType) {
      case "string":
        return argument.getString();
      case "number":
        return argument.getDouble();
      case "boolean":
        return argument.getBoolean();
      case "list":
        return argument.getList();
      case "observation":
        return Values.requireScalars(inputType, argument.get());
      case "actions":
        return Values.requireScalars(inputType, argument.getList());
      case "agent":
        return argument.getAgent();
      case "agentset":
        return argument.getAgentSet();
      case "reads":
      case "writes":
        return argument.getSymbol().text().replace("\"", "").toUpperCase(Locale.ENGLISH);
      case "path":
        String path = argument.getString();
        try {
          return path.startsWith("~") ? path : context.attachCurrentDirectory(path);
        } catch (MalformedURLException | IllegalStateException error) {
          // The second wraps Windows' IOException for an invalid name.
          throw new ExtensionException(path + " is not a valid path: " + error.getMessage());
        }
      default:
        return argument.get();
    }
  }

  private static List<Agent> listAgents(Object agentset) {
    List<Agent> agents = new ArrayList<>();
    ((org.nlogo.api.AgentSet) agentset).agents().forEach(agents::add);
    return agents;
  }

  private interface AgentFunction {
    Object apply(Agent agent) throws ExtensionException;
  }

  private static List<Object> mapAgents(List<Agent> agents, AgentFunction function)
      throws ExtensionException {
    List<Object> values = new ArrayList<>(agents.size());
    for (Agent agent : agents) {
      values.add(function.apply(agent));
    }
    return values;
  }

  private static Object readVariable(World world, Agent agent, String name)
      throws ExtensionException {
    return Values.fromNetLogo(agent.getVariable(Variables.requireIndex(world, agent, name)));
  }

  private static void writeVariable(World world, List<Agent> agents, String name, List<?> values)
      throws ExtensionException {
    for (int i = 0; i < values.size(); i++) {
      Agent agent = agents.get(i);
      int index = Variables.requireIndex(world, agent, name);
      try {
        agent.setVariable(index, Values.toNetLogo(values.get(i)));
      } catch (Exception error) {
        throw new ExtensionException(error.getMessage());
      }
    }
  }

  private static final class CommandForwarder extends Forwarder implements Command {
    CommandForwarder(Link link, List<?> row) {
      super(link, row);
    }

    @Override
    public void perform(Argument[] arguments, Context context) throws ExtensionException {
      forward(arguments, context);
    }
  }

  private static final class ReporterForwarder extends Forwarder implements Reporter {
    ReporterForwarder(Link link, List<?> row) {
      super(link, row);
    }

    @Override
    public Object report(Argument[] arguments, Context context) throws ExtensionException {
      return Values.toNetLogo(forward(arguments, context));
    }
  }
}
