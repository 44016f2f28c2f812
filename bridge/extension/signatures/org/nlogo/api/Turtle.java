package org.nlogo.api; public interface Turtle extends Agent {}
