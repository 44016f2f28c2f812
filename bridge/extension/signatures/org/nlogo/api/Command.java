package org.nlogo.api; public interface Command extends org.nlogo.core.Primitive { void perform(Argument[] inputs, Context context) throws ExtensionException; }
