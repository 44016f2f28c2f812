package org.nlogo.core; public final class Nobody$ { public static Nobody$ MODULE$; }
