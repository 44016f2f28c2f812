package org.nlogo.api; public class ExtensionException extends Exception { public ExtensionException(String message) {} }
