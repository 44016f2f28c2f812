package imosbridge;

import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.nlogo.api.Agent;
import org.nlogo.api.Patch;
import org.nlogo.api.Turtle;
import org.nlogo.api.World;

/** The keys that identify agents to Python. Who numbers are unsuitable: NetLogo reuses them. */
final class Agents {
  private static final int MIN_SCAN_THRESHOLD = 64;
  private static final int WHO_INDEX = 0;

  final Map<Agent, Long> keys = new IdentityHashMap<>();

  /** Each agent's last idempotent call, for as long as repeating it would change nothing. */
  final Map<Agent, List<Object>> idempotentCalls = new IdentityHashMap<>();

  private final List<Agent> mortalAgents = new ArrayList<>();
  private final List<Object> pendingEvents;
  private long nextKey;
  private boolean hasUnendedEpisodes;
  private double lastScanTicks;
  private int decisionsUntilScan;
  private int scanThreshold = MIN_SCAN_THRESHOLD;

  Agents(List<Object> pendingEvents) {
    this.pendingEvents = pendingEvents;
  }

  Long getKey(Agent agent) {
    Long key = keys.get(agent);
    if (key == null) {
      if (mortalAgents.size() >= scanThreshold) {
        removeDeadAgents();
      }
      key = nextKey++;
      keys.put(agent, key);
      if (!(agent instanceof Patch)) {
        mortalAgents.add(agent);
      }
      pendingEvents.add(
          List.of("born", key, agent instanceof Turtle ? agent.id() : -1, agent.toString()));
    }
    return key;
  }

  /**
   * Ends the episodes of dead agents at a tick's first decision and, for a model without ticks,
   * after a decision per turtle and link. The schedule depends only on the world and on decisions,
   * so monitors do not change a run.
   */
  void countDecision(World world) {
    if (--decisionsUntilScan < 0 || world.ticks() != lastScanTicks) {
      endDeadEpisodes();
      lastScanTicks = world.ticks();
      decisionsUntilScan = world.turtles().count() + world.links().count();
    }
  }

  void endDeadEpisodes() {
    removeDeadAgents();
    if (hasUnendedEpisodes) {
      hasUnendedEpisodes = false;
      pendingEvents.add(List.of("end-episodes"));
    }
  }

  /** NetLogo has no death event, so this scan also runs whenever the table has grown. */
  void removeDeadAgents() {
    removeAgents(agent -> agent.id() == -1);
  }

  /**
   * Removes the turtles that died before clear-all, which has already invalidated every id. Only a
   * death also invalidates the variable who. A link has no such variable.
   */
  void removeTurtlesDeadBeforeClear() {
    removeAgents(agent -> agent instanceof Turtle && (Double) agent.getVariable(WHO_INDEX) == -1);
  }

  private void removeAgents(Predicate<Agent> isDead) {
    List<Long> deadKeys = new ArrayList<>();
    mortalAgents.removeIf(
        agent -> {
          if (!isDead.test(agent)) {
            return false;
          }
          idempotentCalls.remove(agent);
          return deadKeys.add(keys.remove(agent));
        });
    if (!deadKeys.isEmpty()) {
      hasUnendedEpisodes = true;
      pendingEvents.add(List.of("died", deadKeys));
    }
    scanThreshold = mortalAgents.size() + Math.max(MIN_SCAN_THRESHOLD, mortalAgents.size() / 4);
  }

  /** Gives an exported world and its imported copy the same schedule of scans. */
  void restartScanSchedule() {
    decisionsUntilScan = 0;
  }

  void clear() {
    keys.clear();
    idempotentCalls.clear();
    mortalAgents.clear();
    hasUnendedEpisodes = false;
    scanThreshold = MIN_SCAN_THRESHOLD;
    restartScanSchedule();
  }
}
