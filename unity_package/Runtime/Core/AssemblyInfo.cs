using System.Runtime.CompilerServices;

[assembly: InternalsVisibleTo("AbcRl")]
[assembly: InternalsVisibleTo("AbcRl.Editor")]
