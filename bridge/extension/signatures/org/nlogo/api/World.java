package org.nlogo.api; public interface World { Observer observer(); AgentSet turtles(); AgentSet patches(); AgentSet links(); double ticks(); }
