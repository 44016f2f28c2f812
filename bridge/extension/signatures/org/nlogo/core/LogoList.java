package org.nlogo.core; public class LogoList { public static native LogoList fromJava(Iterable<?> items); public native Iterable<Object> javaIterable(); }
