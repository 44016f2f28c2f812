package org.nlogo.api; public final class MersenneTwisterFast { public native int nextInt(); }
