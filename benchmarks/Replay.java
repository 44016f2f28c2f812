import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.io.PrintStream;
import java.util.ArrayList;
import java.util.List;

/**
 * Replays recorded lives in the 2011 extension's learner, whose jar is on the class path.
 *
 * <p>Input lines are tab-separated: "life threshold max-length", then "declare" and "step", each
 * with an action, an outcome and a proclivity, then "end". The output has one line per life: the
 * number of steps before the first action that differs from the recording, and the seconds taken.
 */
public class Replay {
  public static void main(String[] arguments) throws Exception {
    PrintStream output = System.out;
    // Log lines are dropped before encoding, so that logging adds little to the measured time.
    System.setOut(
        new PrintStream(OutputStream.nullOutputStream()) {
          @Override
          public void println(String line) {}

          @Override
          public void println(Object line) {}
        });
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
    imos.Imos learner = null;
    List<String[]> steps = new ArrayList<>();
    for (String line = input.readLine(); line != null; line = input.readLine()) {
      String[] fields = line.split("\t", -1);
      if (fields[0].equals("life")) {
        learner = new imos.Imos(Integer.parseInt(fields[1]), Integer.parseInt(fields[2]));
        steps.clear();
      } else if (fields[0].equals("declare")) {
        learner.addInteraction(fields[1], fields[2], Integer.parseInt(fields[3]));
      } else if (fields[0].equals("step")) {
        steps.add(fields);
      } else {
        long startNanos = System.nanoTime();
        String action = learner.step(null).getSchema().getLabel();
        int matchedSteps = 0;
        while (matchedSteps < steps.size() && action.equals(steps.get(matchedSteps)[1])) {
          String[] step = steps.get(matchedSteps++);
          imos.IAct act = learner.addInteraction(action, step[2], Integer.parseInt(step[3]));
          action = learner.step(act).getSchema().getLabel();
        }
        output.println(matchedSteps + " " + (System.nanoTime() - startNanos) / 1e9);
        output.flush();
      }
    }
  }
}
