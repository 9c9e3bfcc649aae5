using System;
using UnityEngine;

namespace AbcRl
{
    /// <summary>A brain's card as a sub-asset of the imported ONNX file, since ModelAsset drops metadata.</summary>
    public sealed class CardAsset : ScriptableObject
    {
        [SerializeField] string _json = "";

        [NonSerialized] string _parsedJson, _error;
        [NonSerialized] Card _card;

        /// <summary>The parsed card, or null if parsing failed.</summary>
        public Card Card => Parse()._card;

        /// <summary>The parse error, or null.</summary>
        public string Problem => Parse()._error;

        internal string Json => _json;

        internal static CardAsset FromJson(string json)
        {
            var asset = CreateInstance<CardAsset>();
            asset.name = "Card";
            asset._json = json;
            return asset;
        }

        // A reimport replaces _json in this same instance, so the cache is keyed on the string.
        CardAsset Parse()
        {
            if (ReferenceEquals(_parsedJson, _json)) return this;
            (_parsedJson, _card, _error) = (_json, null, "its card is damaged. Export the brain again.");
            try
            {
                var format = JsonUtility.FromJson<Header>(_json)?.format ?? 0;
                if (format > Card.Format)
                    _error = $"its card has format {format}, and this package reads up to {Card.Format}. " +
                               "Update the abcrl package.";
                else if (format > 0 && JsonUtility.FromJson<Card>(_json) is Card card && card.lambda_max > 0)
                    (_card, _error) = (card.UpgradeFormat(), null);
            }
            catch (ArgumentException)
            {
                // Invalid JSON: _error keeps the message assigned above.
            }
            return this;
        }

        [Serializable]
        sealed class Header
        {
            public int format = 0;
        }
    }
}
