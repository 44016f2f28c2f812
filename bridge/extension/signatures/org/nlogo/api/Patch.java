package org.nlogo.api; public interface Patch extends Agent {}
