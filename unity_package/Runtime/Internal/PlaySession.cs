using UnityEngine;

namespace AbcRl
{
    /// <summary>Identifies the Play mode session. With domain reload disabled, fields persist across them.</summary>
    static class PlaySession
    {
        public static int Id { get; private set; }

        [RuntimeInitializeOnLoadMethod(RuntimeInitializeLoadType.SubsystemRegistration)]
        static void IncrementId() => Id++;
    }
}
