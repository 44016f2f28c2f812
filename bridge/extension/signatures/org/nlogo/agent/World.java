package org.nlogo.agent; public abstract class World implements org.nlogo.api.World { public native int indexOfVariable(Agent agent, String name); }
