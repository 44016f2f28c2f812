package org.nlogo.core; public class Token { public native String text(); }
