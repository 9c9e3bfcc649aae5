using UnityEngine;

namespace AbcRl.Samples.Banana
{
    /// <summary>The game's visuals. The rules use no physics, and their y is Unity's z.</summary>
    static class Primitives
    {
        const float Width = 2 * (float)Arena.HalfWidth, Diameter = 2 * (float)Entity.Radius;

        public static void CreateFloor(Transform field) =>
            AddPrimitive(field, PrimitiveType.Cube, new Vector3(0, -2, 0), new Vector3(Width, 1, Width),
                new Color(0.12f, 0.18f, 0.15f));

        public static Transform CreateBanana(Transform field, Tag tag) => AddPrimitive(
            field, PrimitiveType.Sphere, Vector3.zero, new Vector3(Diameter, Diameter, Diameter),
            tag == Tag.Yellow ? new Color(1, 0.82f, 0.25f) : new Color(0.3f, 0.55f, 1));

        public static GameObject CreateBot(Transform field, string name, Color color)
        {
            var bot = new GameObject(name);
            bot.transform.SetParent(field, false);
            AddPrimitive(bot.transform, PrimitiveType.Cube, Vector3.zero, new Vector3(2.5f, 2, 2.5f), color);
            AddPrimitive(bot.transform, PrimitiveType.Cube, new Vector3(0, 0, 2.5f), new Vector3(0.8f, 1, 3), color);
            return bot;
        }

        public static void SetColor(Component root, Color color)
        {
            foreach (var renderer in root.GetComponentsInChildren<Renderer>()) renderer.material.color = color;
        }

        public static void SyncTransform(Transform view, Entity entity)
        {
            view.localPosition = new Vector3((float)entity.X, 0, (float)entity.Y);
            view.localEulerAngles =
                new Vector3(0, Mathf.Atan2((float)entity.FacingX, (float)entity.FacingY) * Mathf.Rad2Deg, 0);
        }

        static Transform AddPrimitive(Transform parent, PrimitiveType kind, Vector3 position, Vector3 size, Color color)
        {
            var shape = GameObject.CreatePrimitive(kind).transform;
            shape.SetParent(parent, false);
            (shape.localPosition, shape.localScale) = (position, size);
            SetColor(shape, color);
            return shape;
        }
    }
}
