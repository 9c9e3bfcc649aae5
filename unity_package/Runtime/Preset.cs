using UnityEngine;

namespace AbcRl
{
    /// <summary>A Tuning stored as an asset, which persists after Play mode and can be shared by agents.</summary>
    [CreateAssetMenu(menuName = "ML-Agents/Human Like Preset", fileName = "Preset")]
    public sealed class Preset : ScriptableObject
    {
        [SerializeField] Tuning _tuning = Tuning.Default;

        public Tuning Tuning
        {
            get => _tuning;
            set => _tuning = value.Clamped();
        }

        void OnValidate() => _tuning = _tuning.Clamped();
    }
}
