using UnityEngine;

namespace AbcRl
{
    /// <summary>
    /// Observes the persona's number, or 0 for a brain without HasPersonas. The brain could draw a persona
    /// itself, but V_avg depends on which one plays, so the component draws it.
    /// </summary>
    sealed class PersonaSensor : BufferedVectorSensor
    {
        // The inputs of the cached name lookup, which allocates.
        Card _card;
        string _requestedName;

        int _requestedNumber, _number;

        public PersonaSensor(HumanLike owner) : base(owner, SensorNames.Persona, 1) { }

        /// <summary>The persona of the latest decision, or null.</summary>
        public Card.PersonaEntry Current => _number > 0 ? _card.personas[_number - 1] : null;

        /// <summary>Discards the persona and the cached lookup. Call it when the brain changes.</summary>
        public void Clear() => (_requestedName, _number) = (null, 0);

        /// <summary>Selects the next decision's persona. A drawn persona is kept until the episode ends.</summary>
        public void SelectPersona(bool isEpisodeStart)
        {
            var (card, name) = (Owner.Brain.Card, Owner.Persona ?? "");
            if (card != _card) Clear(); // a reimport replaces the card but not the model
            if (name != _requestedName)
            {
                (_card, _requestedName, _requestedNumber) = (card, name, card?.FindPersonaNumber(name) ?? 0);
                if (BrainValidator.FindPersonaWarning(Owner) is string warning) Debug.LogWarning(warning, Owner);
            }

            if (card == null || !card.HasPersonas) _number = 0;
            else if (_requestedNumber > 0) _number = _requestedNumber;
            else if (isEpisodeStart || _number == 0) _number = 1 + Random.Range(0, card.personas.Length);
            Values[0] = _number;
        }
    }
}
