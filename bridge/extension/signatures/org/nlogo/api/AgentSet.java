package org.nlogo.api; public interface AgentSet { Iterable<Agent> agents(); int count(); }
