package org.nlogo.api; public interface Observer extends Agent {}
