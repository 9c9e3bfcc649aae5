using System.Runtime.CompilerServices;

[assembly: InternalsVisibleTo("AbcRl.Editor")]
