package imosbridge;

import static imosbridge.Reflection.findMethod;
import static imosbridge.Reflection.invoke;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Marshals NetLogo's compile and runtime errors, which Python formats. */
public final class Errors {
  private static final int MAX_PROCEDURE_COUNT = 50;

  private Errors() {}

  /** Returns JSON for [message, file name, offset, agent, procedures from the innermost]. */
  public static String encode(Throwable error) {
    Object fileName = null;
    Object offset = null;
    Object agent = null;
    List<Object> procedures = new ArrayList<>();
    if (error.getClass().getName().equals("org.nlogo.core.CompilerException")) {
      fileName = invoke(error, "filename");
      offset = invoke(error, "start");
    } else if (findMethod(error, "responsibleInstructionOrNull", 0) != null) {
      Object instruction = invoke(error, "responsibleInstructionOrNull");
      Object token = instruction == null ? null : invoke(instruction, "token");
      if (token != null) {
        fileName = invoke(token, "filename");
        offset = invoke(token, "start");
      }
      Object context = invoke(error, "context");
      agent = invoke(context, "getAgent");
      addProcedures(invoke(context, "activation"), procedures);
    }
    String message = error.getMessage() == null ? error.toString() : error.getMessage();
    StringBuilder json = new StringBuilder();
    Json.write(json, Arrays.asList(message, fileName, offset, agent, procedures));
    return json.toString();
  }

  private static void addProcedures(Object activation, List<Object> names) {
    Object procedure = invoke(activation, "procedure");
    while ((Boolean) invoke(procedure, "isLambda")) {
      procedure = invoke(procedure, "parent");
    }
    names.add(invoke(procedure, "name"));
    Object caller = invoke(activation, "parent");
    if (names.size() < MAX_PROCEDURE_COUNT && (Boolean) invoke(caller, "isDefined")) {
      addProcedures(invoke(caller, "get"), names);
    }
  }
}
