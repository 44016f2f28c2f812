package org.nlogo.agent; public abstract class Agent implements org.nlogo.api.Agent {}
