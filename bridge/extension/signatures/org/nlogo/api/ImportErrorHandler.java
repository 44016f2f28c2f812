package org.nlogo.api; public interface ImportErrorHandler {}
