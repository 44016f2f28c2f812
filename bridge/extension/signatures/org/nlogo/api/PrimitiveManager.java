package org.nlogo.api; public interface PrimitiveManager { void addPrimitive(String name, org.nlogo.core.Primitive primitive); }
