using Unity.MLAgents.Sensors;

namespace AbcRl
{
    /// <summary>A vector sensor of HumanLike, whose observation is the Values buffer.</summary>
    class BufferedVectorSensor : ISensor
    {
        public readonly float[] Values;

        protected readonly HumanLike Owner;
        readonly string _name;

        public BufferedVectorSensor(HumanLike owner, string name, int size) =>
            (Owner, _name, Values) = (owner, name, new float[size]);

        public virtual void Update() { }

        public virtual void Reset() { }

        public int Write(ObservationWriter writer)
        {
            if (Owner.Sensor.IsOutputSuppressed) return 0;
            for (var i = 0; i < Values.Length; i++) writer[i] = Values[i];
            return Values.Length;
        }

        public string GetName() => _name;

        public ObservationSpec GetObservationSpec() => ObservationSpec.Vector(Values.Length);

        public CompressionSpec GetCompressionSpec() => CompressionSpec.Default();

        public byte[] GetCompressedObservation() => null;
    }
}
