package org.nlogo.api; public interface Reporter extends org.nlogo.core.Primitive { Object report(Argument[] inputs, Context context) throws ExtensionException; }
