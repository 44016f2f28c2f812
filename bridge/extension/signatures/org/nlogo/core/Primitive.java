package org.nlogo.core; public interface Primitive { Syntax getSyntax(); }
