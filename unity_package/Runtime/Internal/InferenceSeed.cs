using System;
using System.Reflection;
using UnityEngine;
#if ABCRL_SENTIS
using InferenceRandom = Unity.Sentis.Random;
#else
using InferenceRandom = Unity.InferenceEngine.Random;
#endif

namespace AbcRl
{
    /// <summary>
    /// Seeds the inference package's global random generator, which brains sample from. From version 2.6
    /// (ML-Agents 4.0.3) it starts from a constant, so every launch would repeat the same lapses and aim noise.
    /// </summary>
    static class InferenceSeed
    {
        // SetSeed maps 0 to the constant that the generator starts from.
        const int DefaultSeed = 0;

        // BeforeSceneLoad follows SubsystemRegistration, where the editor resets the generator, and precedes
        // every Awake, so a seed that the game sets later overrides this one.
        [RuntimeInitializeOnLoadMethod(RuntimeInitializeLoadType.BeforeSceneLoad)]
        static void SeedUnlessSeeded()
        {
            // The state has no public accessor. Restore it if it is not the default: either the game has already
            // set a seed, or this version seeds itself. If a later version lacks the field, seed regardless.
            var stateField = typeof(InferenceRandom).GetField("s_Random", BindingFlags.Static | BindingFlags.NonPublic);
            var state = stateField?.GetValue(null);
            InferenceRandom.SetSeed(DefaultSeed);
            if (state != null && !state.Equals(stateField.GetValue(null))) stateField.SetValue(null, state);
            else InferenceRandom.SetSeed(Guid.NewGuid().GetHashCode());
        }
    }
}
